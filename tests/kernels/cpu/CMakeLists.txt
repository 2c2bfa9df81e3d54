spillway_test(cpu_kernels LIBRARIES spillway_device)
# The kernels' views have members named slots.
target_compile_definitions(cpu_kernels_test PRIVATE QT_NO_KEYWORDS)
