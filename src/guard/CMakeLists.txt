barn_part(guard)
