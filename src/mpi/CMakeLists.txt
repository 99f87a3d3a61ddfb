add_library(etch_mpi STATIC job.cpp ranks.cpp world.cpp)
etch_layer(etch_mpi mpi ${PROJECT_SOURCE_DIR}/include PUBLIC)
target_link_libraries(etch_mpi PUBLIC etch PRIVATE MPI::MPI_CXX)
target_compile_options(etch_mpi PRIVATE -fopenmp-simd)
