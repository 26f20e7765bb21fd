hta_add_subdirectories()
