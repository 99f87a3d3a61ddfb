etch_program(quickstart quickstart.cpp)
