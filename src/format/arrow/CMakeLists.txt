barn_part(arrow)
