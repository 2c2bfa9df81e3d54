spillway_test(import LIBRARIES spillway_import)
