TREES = [
    "the/2/det dog/3/nsubj ran/0/root ./3/punct",
    "we/2/nsubj saw/0/root a/5/det big/5/amod cat/2/obj",
    "go/0/root home/1/advmod now/1/advmod",
]


def weights(folder):
    return (folder / "attn_parser" / "scorer.safetensors").read_bytes()
