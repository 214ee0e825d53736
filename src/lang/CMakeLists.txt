barn_part(lang)
