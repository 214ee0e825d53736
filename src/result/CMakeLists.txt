barn_part(result)
