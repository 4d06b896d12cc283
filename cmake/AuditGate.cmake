# audit_add_gate_test(NAME name COMMAND program [argument...] [DRY_RUN | COUNTS_ONLY]
#                     [RESULTS file] [BASELINE file] [SETTINGS file] [WORKING_DIRECTORY folder]
#                     [RUN_OPTIONS option...] [GATE_OPTIONS option...])
#
# Adds a CTest test, labelled "audit", that records a program and gates the capture. The program
# may be a target. Files are relative to the current source folder. With AUDIT_UPDATE=1 in the
# environment, the test writes its baseline.

# Appends each word to a variable, quoted for a CMake script.
function(_audit_quote variable words)
  foreach(word IN LISTS ${words})
    string(APPEND ${variable} " [====[${word}]====]")
  endforeach()
  set(${variable} "${${variable}}" PARENT_SCOPE)
endfunction()

function(audit_add_gate_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "DRY_RUN;COUNTS_ONLY" "NAME;RESULTS;BASELINE;SETTINGS;WORKING_DIRECTORY"
                        "COMMAND;RUN_OPTIONS;GATE_OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "audit_add_gate_test: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(NOT DEFINED arg_NAME OR NOT DEFINED arg_COMMAND)
    message(FATAL_ERROR "audit_add_gate_test needs NAME and COMMAND")
  endif()

  list(GET arg_COMMAND 0 program)
  string(REGEX MATCH "^[^;]*(;.*)?$" matched "${arg_COMMAND}")
  if(TARGET "${program}")
    set(arg_COMMAND "$<TARGET_FILE:${program}>${CMAKE_MATCH_1}")
  endif()
  set(run_words "")
  if(arg_DRY_RUN)
    set(run_words " --dry-run")
  endif()
  if(DEFINED arg_RESULTS)
    get_filename_component(path "${arg_RESULTS}" ABSOLUTE)
    string(APPEND run_words " --results [====[${path}]====]")
  endif()
  if(arg_COUNTS_ONLY)
    string(APPEND run_words " --counts-only")
  endif()
  _audit_quote(run_words arg_RUN_OPTIONS)
  string(APPEND run_words " --")
  _audit_quote(run_words arg_COMMAND)

  set(gate_words "")
  foreach(option BASELINE SETTINGS)
    if(DEFINED arg_${option})
      get_filename_component(path "${arg_${option}}" ABSOLUTE)
      string(TOLOWER "--${option}" flag)
      string(APPEND gate_words " ${flag} [====[${path}]====]")
    endif()
  endforeach()
  _audit_quote(gate_words arg_GATE_OPTIONS)
  set(update "")
  if(DEFINED arg_BASELINE)
    set(update --update)
  endif()

  # Two names that differ only in punctuation must not share a capture.
  string(MAKE_C_IDENTIFIER "${arg_NAME}" folder)
  string(MD5 hash "${arg_NAME}")
  string(SUBSTRING ${hash} 0 6 hash)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/audit-gate/${folder}-${hash}")
  string(CONFIGURE [=====[
cmake_minimum_required(VERSION 3.22)
set(audit [====[$<TARGET_FILE:audit::audit>]====])
set(captures [====[@folder@/captures]====])
file(REMOVE_RECURSE "${captures}")
file(MAKE_DIRECTORY "${captures}")

# A program that fails leaves an untrusted capture, and the gate says so.
execute_process(COMMAND "${audit}" run -o "${captures}/audit.db" @run_words@ RESULT_VARIABLE status)
# Under a batch system the name has a rank in it.
string(REGEX REPLACE "([][*?])" "[\\1]" pattern "${captures}")
file(GLOB files "${pattern}/*.db")
if(NOT files)
  message(FATAL_ERROR "audit run left no capture (status ${status})")
endif()

set(update "")
if("$ENV{AUDIT_UPDATE}" STREQUAL "1")
  set(update @update@)
endif()
execute_process(COMMAND "${audit}" gate ${files} @gate_words@ ${update}
                WORKING_DIRECTORY [====[@CMAKE_CURRENT_SOURCE_DIR@]====] RESULT_VARIABLE status)
if(status EQUAL 1 AND NOT "@update@" STREQUAL "")
  message(FATAL_ERROR "over budget; to accept changed sites, rerun this test with AUDIT_UPDATE=1")
elseif(NOT status EQUAL 0)
  message(FATAL_ERROR "audit gate exited with status ${status}")
endif()
]=====] script @ONLY)
  file(GENERATE OUTPUT "${folder}/test-$<CONFIG>.cmake" CONTENT "${script}")

  if(NOT DEFINED arg_WORKING_DIRECTORY)
    set(arg_WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  endif()
  add_test(NAME "${arg_NAME}" COMMAND "${CMAKE_COMMAND}" -P "${folder}/test-$<CONFIG>.cmake"
           WORKING_DIRECTORY "${arg_WORKING_DIRECTORY}")
  set_tests_properties("${arg_NAME}" PROPERTIES LABELS audit)
endfunction()
