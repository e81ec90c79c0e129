add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined)
# With libFuzzer's counters, one build serves both the tests and the fuzzer.
add_compile_options(-fsanitize-coverage=inline-8bit-counters,pc-table)
