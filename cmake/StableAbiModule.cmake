# add_stable_abi_module(<name> <sources>...): an extension module for CPython 3.11 and later.

if(NOT ORTWHEEL_PYTHON_INCLUDE)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule)
endif()

function(add_stable_abi_module name)
  if(ORTWHEEL_PYTHON_INCLUDE)
    # Crossing: there is no Python of the target's for FindPython to ask.
    add_library(${name} MODULE ${ARGN})
    target_include_directories(${name} SYSTEM PRIVATE "${ORTWHEEL_PYTHON_INCLUDE}")
    target_compile_definitions(${name} PRIVATE Py_LIMITED_API=0x030B0000)
    set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX ".abi3.so")
  else()
    Python_add_library(${name} MODULE USE_SABI 3.11 WITH_SOABI ${ARGN})
  endif()
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden)
endfunction()
