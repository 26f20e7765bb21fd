include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_directory "${CMAKE_INSTALL_DATADIR}/cmake/hta")
configure_package_config_file(cmake/htaConfig.cmake.in htaConfig.cmake
  INSTALL_DESTINATION "${package_directory}" PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(htaConfigVersion.cmake
  COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)

file(RELATIVE_PATH include_from_pkgconfig
  "${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/hta.pc.in hta.pc @ONLY)

install(DIRECTORY include/hta TYPE INCLUDE)
install(FILES cmake/htaComponents.cmake "${PROJECT_BINARY_DIR}/htaConfig.cmake"
  "${PROJECT_BINARY_DIR}/htaConfigVersion.cmake" DESTINATION "${package_directory}")
install(FILES "${PROJECT_BINARY_DIR}/hta.pc" DESTINATION "${CMAKE_INSTALL_DATADIR}/pkgconfig")
