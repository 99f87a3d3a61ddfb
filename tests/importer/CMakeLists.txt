# These run in the Python that has the importer's packages, and use every core themselves.
function(importer_test name group)
  group_test(import_${name} ${group} ${PROJECT_SOURCE_DIR}/scripts/import-python --for-tests -m ${ARGN})
  set_tests_properties(import_${name} PROPERTIES ENVIRONMENT ETCH_BUILD=${PROJECT_BINARY_DIR} RUN_SERIAL ON
                                                 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
endfunction()

importer_test(refusals quick unittest importer.test_refusals importer.test_table)
importer_test(source quick unittest importer.test_source importer.test_extents)
importer_test(ops slow unittest importer.test_ops)
importer_test(finetune slow unittest importer.test_finetune)
importer_test(node_tests slow importer.node_tests --build ${PROJECT_BINARY_DIR})
importer_test(wheel slow unittest importer.test_installed.FromAWheel)
importer_test(git long unittest importer.test_installed.FromGit)

set(ETCH_ONNX_MODELS
    ${PROJECT_SOURCE_DIR}/../shared/onnx/models
    CACHE PATH "The folder of ONNX models to import, which is not part of the project")
if(EXISTS ${ETCH_ONNX_MODELS})
  importer_test(models slow importer.models ${ETCH_ONNX_MODELS} --build ${PROJECT_BINARY_DIR})
else()
  skipped_test(import_models slow "there are no models in ${ETCH_ONNX_MODELS}")
endif()
