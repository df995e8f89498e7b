# Adapts a message package to the ROS 2 wheels. Pass it as CMAKE_PROJECT_INCLUDE.

# The wheels' imported Python targets name include folders that do not exist.
function(dhve_forget_missing_includes)
  get_directory_property(targets IMPORTED_TARGETS)
  list(FILTER targets INCLUDE REGEX "__rosidl_generator_py$")
  foreach(target IN LISTS targets)
    set_property(TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")
  endforeach()
endfunction()
cmake_language(DEFER CALL dhve_forget_missing_includes)

# The wheels have no rclcpp, so nothing could use the C++ bindings, which are the slowest to build.
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "^[a-z_]+_cpp:")

# Parsing Fast CDR's header once, not once a message, saves a third of what is left.
cmake_language(DEFER CALL target_precompile_headers
  ${PROJECT_NAME}__rosidl_typesupport_fastrtps_c PRIVATE <fastcdr/Cdr.h>)
