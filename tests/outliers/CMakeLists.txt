vqood_test(outliers SOURCES outliers_test.cpp ../data/cohorts.cpp LIBRARIES vqood_data)

vqood_program(outlier_dump SOURCES outlier_dump.cpp LIBRARIES vqood_data nlohmann_json::nlohmann_json)
