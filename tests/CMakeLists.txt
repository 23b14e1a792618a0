add_subdirectory(fuzz)

find_package(GTest QUIET CONFIG)
find_package(rapidcheck QUIET)
if(NOT GTest_FOUND OR NOT rapidcheck_FOUND)
  message(STATUS "Unit tests need GoogleTest and RapidCheck (Debian: libgmock-dev librapidcheck-dev)")
  return()
endif()

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests EXCLUDE_FROM_ALL ${unit_sources})
sextant_configure_target(unit_tests)
# Test bodies take longer to optimise than to run.
target_compile_options(unit_tests PRIVATE -O0 -U_FORTIFY_SOURCE)
target_include_directories(unit_tests PRIVATE unit)
target_link_libraries(unit_tests PRIVATE sextant_core sextant_shared sextant_profiler GTest::gmock_main GTest::gmock GTest::gtest rapidcheck)

add_test(NAME unit COMMAND unit_tests --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(unit PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1025")
