# Writes `output`, which defines what assets.hpp declares, from `styles` and `scripts` in page/.
set(source "#include \"infer/report/assets.hpp\"\n\nusing namespace std::string_view_literals;\n")

function(embed name)
  set(text "")
  foreach(file IN LISTS ARGN)
    file(READ ${CMAKE_CURRENT_LIST_DIR}/page/${file} part)
    string(APPEND text "${part}")
  endforeach()
  string(SHA256 digest "${text}")
  string(REGEX REPLACE "(..)" "\\\\x\\1" digest ${digest})
  string(APPEND source "\n// NOLINTNEXTLINE\n"
    "const vqood::Asset vqood::assets::${name}{\"${digest}\"sv, R\"asset(${text})asset\"sv};\n")
  set(source "${source}" PARENT_SCOPE)
endfunction()

embed(markup index.html)
embed(style ${styles})
embed(script ${scripts})
file(WRITE ${output} "${source}")
