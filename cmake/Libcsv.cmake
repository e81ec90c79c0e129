# Defines flitsim_csv. conda-forge has no libcsv, so there it is built from its one source file.
if(FLITSIM_FETCH_LIBCSV)
  enable_language(C)
  include(FetchContent)
  FetchContent_Declare(libcsv GIT_REPOSITORY https://github.com/rgamble/libcsv.git
                       GIT_TAG b1d5212831842ee5869d99bc208a21837e4037d5)
  FetchContent_MakeAvailable(libcsv)
  add_library(flitsim_csv STATIC "${libcsv_SOURCE_DIR}/libcsv.c")
  target_include_directories(flitsim_csv SYSTEM PUBLIC "$<BUILD_INTERFACE:${libcsv_SOURCE_DIR}>")
else()
  find_library(CSV_LIBRARY csv)
  if(NOT CSV_LIBRARY)
    message(FATAL_ERROR "libcsv was not found. Install it (Debian: libcsv-dev), or let the build "
                        "download it with -DFLITSIM_FETCH_LIBCSV=ON")
  endif()
  add_library(flitsim_csv INTERFACE)
  target_link_libraries(flitsim_csv INTERFACE "${CSV_LIBRARY}")
endif()
