"""Small inputs that several test files share. The trees are model-labelled."""

TREES = [
    "the/2/det dog/3/nsubj ran/0/root ./3/punct",
    "we/2/nsubj saw/0/root a/5/det big/5/amod cat/2/obj",
    "go/0/root home/1/advmod now/1/advmod",
]
RAW = ["a/2/x cat/0/root ran/2/x", "we/0/root go/1/x \u200b/1/x home/1/x"]
COLA = 'x\t1\t\t"the dog ran\nx\t0\t*\tno no no no\n' * 16
COLA_DEV = COLA.replace('"the', "the").replace("no no no no", "no no no")
