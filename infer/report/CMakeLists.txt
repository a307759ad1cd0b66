find_package(libjpeg-turbo REQUIRED)
find_path(VQOOD_BOOST_HEADERS boost/beast/version.hpp REQUIRED)

set(styles theme.css overview.css case.css)
set(scripts common.js summary.js distribution.js list.js slices.js viewer.js case.js main.js)
set(page_files index.html ${styles} ${scripts})
list(TRANSFORM page_files PREPEND page/)
set(assets ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
add_custom_command(OUTPUT ${assets}
  COMMAND ${CMAKE_COMMAND} "-Dstyles=${styles}" "-Dscripts=${scripts}" -Doutput=${assets}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${page_files}
  VERBATIM)

vqood_library(report
  SOURCES outline.cpp page.cpp pictures.cpp report.cpp slice_store.cpp ${assets}
  PUBLIC vqood_data
  PRIVATE libdeflate::libdeflate_shared libjpeg-turbo::turbojpeg nlohmann_json::nlohmann_json)
target_include_directories(vqood_report SYSTEM PRIVATE ${VQOOD_BOOST_HEADERS})

if(VQOOD_TESTS)
  vqood_program(test_report SOURCES report_test.cpp LIBRARIES vqood_report vqood_test_main)
  set_target_properties(test_report PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME report COMMAND test_report)
endif()
