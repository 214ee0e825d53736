barn_part(lang FOLDERS parse values control builtins)
