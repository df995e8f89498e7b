# Shortens the build of a message package on the ROS 2 wheels. Passed as CMAKE_PROJECT_INCLUDE.

# The wheels have no rclcpp, so nothing could use the C++ bindings, which are the slowest to build.
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "^[a-z_]+_cpp:")

# Parsing Fast CDR's header once, not once a message, saves a third of what is left.
cmake_language(DEFER CALL target_precompile_headers
  ${PROJECT_NAME}__rosidl_typesupport_fastrtps_c PRIVATE <fastcdr/Cdr.h>)
