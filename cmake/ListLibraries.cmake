# cmake -DOUTPUT=<file> -P ListLibraries.cmake
# Lists the libraries of env/build.txt and all that they depend on, in the very builds that .env
# has. A package manager makes an environment of that list from its cache, without solving.
cmake_minimum_required(VERSION 3.24)
get_filename_component(root ${CMAKE_CURRENT_LIST_DIR} DIRECTORY)

file(READ ${root}/env/build.txt text)
string(REGEX REPLACE ".*\n# Libraries" "" text "${text}")
string(REGEX MATCHALL "\n[a-z][^=\n]*" pending "${text}")
list(TRANSFORM pending STRIP)

file(GLOB records ${root}/.env/conda-meta/*.json)
foreach(record ${records})
  # NAME-VERSION-BUILD.json
  string(REGEX REPLACE ".*/(.+)-[^-]+-[^-]+\\.json$" "\\1" name ${record})
  set(record_of_${name} ${record})
endforeach()

set(addresses "")
while(pending)
  list(POP_FRONT pending name)
  # What has no record is a virtual package, such as __glibc, or is listed already.
  if(NOT DEFINED record_of_${name})
    continue()
  endif()
  file(READ ${record_of_${name}} record)
  unset(record_of_${name})
  string(JSON address GET "${record}" url)
  list(APPEND addresses ${address})
  string(JSON depends GET "${record}" depends)
  string(REGEX MATCHALL "\"[A-Za-z0-9_][A-Za-z0-9_.+-]*" names "${depends}")
  list(TRANSFORM names REPLACE "\"" "")
  list(APPEND pending ${names})
endwhile()

list(SORT addresses)
list(JOIN addresses "\n" lines)
file(WRITE ${OUTPUT} "@EXPLICIT\n${lines}\n")
