barn_part(column)
