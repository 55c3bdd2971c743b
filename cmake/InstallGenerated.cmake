# Runs inside `cmake --install`, for the files that are best worked out at that moment.
cmake_policy(VERSION 3.24)

# The public headers of docs/library.md, and whatever they include.
set(pending
  base/error.h base/process_group.h base/random.h base/timer.h
  data/dataset.h data/sample.h
  nn/batch_norm.h nn/conv.h nn/linear.h
  predict/models.h predict/pixels.h
  train/evaluate.h train/events.h train/hooks.h train/machine.h train/meters.h train/metrics.h
  train/processes.h train/run_folder.h train/settings.h train/task.h train/trainer.h)
set(installed "")
while(pending)
  list(POP_FRONT pending header)
  if(NOT header IN_LIST installed)
    list(APPEND installed ${header})
    set(source "${CMAKE_CURRENT_LIST_DIR}/../src/fovea/${header}")
    get_filename_component(folder ${header} DIRECTORY)
    file(INSTALL "${source}" DESTINATION "${CMAKE_INSTALL_PREFIX}/include/fovea/${folder}")
    file(STRINGS "${source}" included REGEX "^#include \"fovea/")
    list(TRANSFORM included REPLACE "^#include \"fovea/([^\"]+)\".*" "\\1")
    list(APPEND pending ${included})
  endif()
endwhile()

set(shells bash zsh fish)
set(scripts bash-completion/completions/fovea zsh/site-functions/_fovea
  fish/vendor_completions.d/fovea.fish)
get_filename_component(scratch "${fovea_program}/../../completion" ABSOLUTE)
foreach(shell script IN ZIP_LISTS shells scripts)
  execute_process(COMMAND "${fovea_program}" completion ${shell} OUTPUT_VARIABLE text
    COMMAND_ERROR_IS_FATAL ANY)
  file(WRITE "${scratch}/${script}" "${text}")
  get_filename_component(folder ${script} DIRECTORY)
  file(INSTALL "${scratch}/${script}" DESTINATION "${CMAKE_INSTALL_PREFIX}/share/${folder}")
endforeach()
