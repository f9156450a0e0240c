# How everything is compiled, and where it goes.
if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(MSVC)
  add_compile_options(/W3 /utf-8 /fp:precise /experimental:c11atomics /Zc:preprocessor
    $<$<BOOL:${KGEN_WERROR}>:/WX>)
else()
  add_compile_options(-Wall -Wextra -Wshadow -Wvla -ffp-contract=off -ffunction-sections
    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes;-Wno-missing-field-initializers>"
    $<$<BOOL:${KGEN_WERROR}>:-Werror>)
endif()

# The compiler's arithmetic must stay exact under an enclosing project's flags.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT MSVC)
  add_compile_options(-fno-fast-math)
endif()

# Programs get the stack that Linux gives them.
if(WIN32)
  add_compile_definitions(_WIN32_WINNT=0x0A00 _CRT_SECURE_NO_WARNINGS)
  add_link_options($<IF:$<BOOL:${MSVC}>,LINKER:/STACK:8388608,LINKER:--stack=8388608>)
  # Keeps the library's side files apart from the command's.
  set(CMAKE_SHARED_LIBRARY_PREFIX lib)
endif()
if(MINGW)
  # C99's printf, and a longjmp that unwinds nothing, as on Linux.
  add_compile_definitions(__USE_MINGW_ANSI_STDIO=1 __USE_MINGW_SETJMP_NON_SEH)
  add_link_options(-static-libgcc)
endif()

# For a program that starts with KG_MAIN. Windows' shells leave wildcards for it to expand.
function(kgen_wide_main target)
  if(MINGW)
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=CRT_glob.o
      OUTPUT_VARIABLE wildcards OUTPUT_STRIP_TRAILING_WHITESPACE)
    target_link_options(${target} PRIVATE -municode ${wildcards})
  elseif(MSVC)
    target_link_options(${target} PRIVATE wsetargv.obj)
  endif()
endfunction()

if(KGEN_SANITIZE)
  add_compile_options(-fsanitize=${KGEN_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${KGEN_SANITIZE})
endif()
if(KGEN_COVERAGE)
  add_link_options(--coverage LINKER:--exclude-libs,libgcov.a)
endif()
