add_library(spillway_kernels_cuda STATIC
    attention.cu
    attention_decode.cu
    delta_rule.cu
    delta_token.cu
    experts.cu
    fetch_aside.cu
    gemm_16.cu
    gemm_32.cu
    gemm_64.cu
    gemm_128.cu
    gemv.cu
    head_products.cu
    move_slots.cu
    normalize.cu
    pointwise.cu
    product.cu
    read_memory.cu
    copy_mapped.cu
    routing.cu
    steps.cu
    top_candidates.cu)
target_link_libraries(spillway_kernels_cuda PUBLIC spillway_kernels CUDA::cudart_static)
target_compile_options(spillway_kernels_cuda PRIVATE -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers)
