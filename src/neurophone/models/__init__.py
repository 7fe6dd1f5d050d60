"""Plain `nn.Module`s, and the two protocols through which analyses see them."""
