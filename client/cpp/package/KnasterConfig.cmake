# Defines Knaster::client, for the tree that this file is in.
if(TARGET Knaster::client)
  return()
endif()

get_filename_component(_knaster_tree "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
# Inline code in the headers calls into these.
file(GLOB _knaster_libraries
  "${_knaster_tree}/lib/libabsl_*" "${_knaster_tree}/lib/libprotobuf.*" "${_knaster_tree}/lib/libstdc++.*")

add_library(Knaster::client SHARED IMPORTED)
set_target_properties(Knaster::client PROPERTIES
  IMPORTED_LOCATION "${_knaster_tree}/lib/libknaster_client.so"
  INTERFACE_COMPILE_FEATURES cxx_std_20
  INTERFACE_INCLUDE_DIRECTORIES "${_knaster_tree}/include"
  INTERFACE_LINK_LIBRARIES "${_knaster_libraries}")

unset(_knaster_libraries)
unset(_knaster_tree)
