# The compiler and libraries of the environment that `make` creates, with nothing activated.
get_filename_component(FOVEA_ENVIRONMENT ${CMAKE_CURRENT_LIST_DIR}/../.env REALPATH)
file(GLOB fovea_clang ${FOVEA_ENVIRONMENT}/bin/*-conda-linux-gnu-clang)

set(CMAKE_C_COMPILER ${fovea_clang})
set(CMAKE_CXX_COMPILER ${fovea_clang}++)
set(CMAKE_MAKE_PROGRAM ${FOVEA_ENVIRONMENT}/bin/ninja CACHE FILEPATH "")
set(CMAKE_CXX_COMPILER_LAUNCHER ${FOVEA_ENVIRONMENT}/bin/ccache
    sloppiness=pch_defines,time_macros,include_file_mtime,include_file_ctime depend_mode=true)
set(CMAKE_PREFIX_PATH ${FOVEA_ENVIRONMENT})
set(CMAKE_IGNORE_PREFIX_PATH /usr /usr/local /)

# DT_RPATH, unlike DT_RUNPATH, wins over a stray LD_LIBRARY_PATH.
set(CMAKE_EXE_LINKER_FLAGS_INIT "--ld-path=${FOVEA_ENVIRONMENT}/bin/ld.lld \
-L${FOVEA_ENVIRONMENT}/lib -Wl,-rpath,${FOVEA_ENVIRONMENT}/lib -Wl,--disable-new-dtags \
-Wl,--allow-shlib-undefined")
set(CMAKE_SHARED_LINKER_FLAGS_INIT ${CMAKE_EXE_LINKER_FLAGS_INIT})
