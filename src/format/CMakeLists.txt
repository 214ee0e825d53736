barn_part(format)
