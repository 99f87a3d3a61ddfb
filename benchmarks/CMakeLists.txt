file(GLOB sources CONFIGURE_DEPENDS *.cpp)
etch_program(bench ${sources})
