if(WIN32)
  # Linked against Windows' own C runtime alone: zig would take minutes to build MinGW's.
  set(CMAKE_C_CREATE_SHARED_MODULE
    "\"${ORTWHEEL_ZIG}\" lld-link -lldmingw -dll -noentry -Brepro -noimplib -out:<TARGET> <OBJECTS> <LINK_FLAGS>")
else()
  set(CMAKE_C_CREATE_SHARED_MODULE "<CMAKE_C_COMPILER> -shared -s -O2 <LINK_FLAGS> -o <TARGET> <OBJECTS>")
endif()
set(CMAKE_SHARED_MODULE_CREATE_C_FLAGS "")
