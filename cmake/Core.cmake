# sextant_core: every folder but api/. The command adds only its main().
#
# Optimising is two thirds of a build's time, and most code runs once a command. So SEXTANT_TIERED optimises
# each source as far as it pays. After moving a source between tiers, run `make bench`.

# Loops over bytes, rows and samples.
set(hot_sources
  "base/(io/(decoders|input_stream)|text/|time/)"
  "hdf5/direct/"
  "table/(batch|csv_writer|json|number_text|packed)"
  "model/"
  "import/records/"
  "scheduler/(slurm/(sacct|text_log)/|[a-z]+/(log|values)\\.cpp)"
  "import/recording/(identity|journal|processes|reader|recent_use|rows|stacks|summaries|tail)"
  "import/export/(jobs|ledger|members|runs)\\.cpp"
  "store/export/(report_rows|sample_rows|write_jobs)"
  "import/slurm_profile/(profile_file|repairs)"
  "datafile/(columns|event_index|events|key_check)"
  "analysis/(figures|stacks|timeline|usage)/"
  "query/extract_"
  "compat/sh5util_(extract|item)")
# Runs once a command, on a screenful of data. All other sources are warm.
set(cold_sources
  "(commands|cli)/"
  "render/(terminal/|settings/|svg/|comparison_view|job_view|html/(array_page|job_page|stat_page))"
  "query/(advise|compare|configuration|export|extract|job|job_json|list|merge|outputs|records|stat|usage)\\.cpp"
  "scheduler/slurm/(sacct/live|client|live_job|scontrol/|sstat/|waiting)"
  "import/slurm_profile/gather_conf"
  "input/(job_search|output_search|profile_search)"
  "analysis/causes/(environment|gpu_and_mpi|harmless|launchers|programs|shortages)"
  "analysis/(report/(comparison|scaling|whole_het_job)|thresholds)"
  "store/merge/(target|turn)"
  "datafile/(chunking|json|stat)\\.cpp"
  "compat/(nu_stat|sacct_options|sh5util_options)")

file(GLOB_RECURSE warm_files CONFIGURE_DEPENDS src/sextant/*.cpp)
list(FILTER warm_files EXCLUDE REGEX "/src/sextant/(api/|cli/main.cpp|scheduler/.*/in_job.cpp)")
set(tiers warm)
if(SEXTANT_TIERED)
  # The linker keeps the first copy of each inline function, which must be the optimised one.
  set(tiers hot warm cold)
  foreach(tier cold hot)
    # One at a time, as an expression of CMake 3.25 may have only nine groups.
    foreach(pattern IN LISTS ${tier}_sources)
      set(matches ${warm_files})
      list(FILTER matches INCLUDE REGEX "/src/sextant/${pattern}")
      list(APPEND ${tier}_files ${matches})
    endforeach()
    list(SORT ${tier}_files)
    list(REMOVE_ITEM warm_files ${${tier}_files})
  endforeach()
endif()

add_library(sextant_core INTERFACE)
target_include_directories(sextant_dependencies INTERFACE src)
target_compile_definitions(sextant_dependencies INTERFACE SEXTANT_VERSION="${PROJECT_VERSION}")
target_link_libraries(sextant_core INTERFACE sextant_dependencies)

foreach(tier IN LISTS tiers)
  add_library(sextant_${tier} OBJECT ${${tier}_files})
  sextant_configure_target(sextant_${tier})
  target_link_libraries(sextant_${tier} PRIVATE sextant_dependencies CLI11::CLI11)
  target_sources(sextant_core INTERFACE $<TARGET_OBJECTS:sextant_${tier}>)
endforeach()
sextant_embed_web_assets(sextant_warm)

if(NOT SEXTANT_UNITY AND NOT SEXTANT_TIERED)
  target_precompile_headers(sextant_warm PRIVATE cmake/precompiled.hpp)
endif()

if(SEXTANT_TIERED)
  # Without the second flag GCC refuses the header that it precompiled at -O2.
  target_compile_options(sextant_warm PRIVATE -O1 $<$<CXX_COMPILER_ID:GNU>:-fexpensive-optimizations>)
  target_compile_options(sextant_cold PRIVATE -O0 -U_FORTIFY_SOURCE)
  target_precompile_headers(sextant_hot PRIVATE cmake/precompiled.hpp)
  target_precompile_headers(sextant_warm REUSE_FROM sextant_hot)

  # Few units, as each instantiates the standard library anew, yet enough for eight cores.
  foreach(source IN LISTS hot_files warm_files cold_files)
    if(source MATCHES "/src/sextant/(base|hdf5|table|datafile|model)/" AND NOT source IN_LIST cold_files)
      set(group low)
    elseif(source MATCHES "/src/sextant/(import|scheduler|input|store)/" AND NOT source IN_LIST cold_files)
      set(group middle)
    else()
      set(group high)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endif()
