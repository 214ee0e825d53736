barn_part(batch)
