"""How sure an estimate is: designs, intervals, the bootstrap, contrasts and ways of combining estimates."""
