add_subdirectory(studies)
