# With CMAKE_UNITY_BUILD, the source files of a folder compile as one unit: most of what a small file
# costs is the headers and templates that it shares with its neighbours.

set(FLITSIM_UNIT_FILES 30 CACHE STRING "The most source files in one unit of a unity build")

# Groups the given source files of the target by folder. A folder with too many for one unit is cut
# into equal parts, in alphabetical order. The target's other files compile on their own.
function(flitsim_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  set(units "")
  foreach(source IN LISTS ARGN)
    get_filename_component(folder "${source}" DIRECTORY)
    file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${folder}")
    # Each instance of the engine is large, and has the compiler's allowance for inlining to itself.
    if(NOT folder MATCHES "^switching/routers/")
      string(MAKE_C_IDENTIFIER "${folder}" unit)
      list(APPEND units ${unit})
      list(APPEND files_of_${unit} "${source}")
    endif()
  endforeach()
  list(REMOVE_DUPLICATES units)
  foreach(unit IN LISTS units)
    list(LENGTH files_of_${unit} count)
    math(EXPR parts "(${count} + ${FLITSIM_UNIT_FILES} - 1) / ${FLITSIM_UNIT_FILES}")
    set(index 0)
    foreach(source IN LISTS files_of_${unit})
      math(EXPR part "${index} * ${parts} / ${count}")
      math(EXPR index "${index} + 1")
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${unit}_${part})
    endforeach()
  endforeach()
endfunction()
