barn_part(draw)
