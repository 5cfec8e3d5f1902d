"""Small inputs that several test files share. The trees are model-labelled."""

TREES = [
    "the/2/det dog/3/nsubj ran/0/root ./3/punct",
    "we/2/nsubj saw/0/root a/5/det big/5/amod cat/2/obj",
    "go/0/root home/1/advmod now/1/advmod",
]
RAW = ["a/2/x cat/0/root ran/2/x", "we/0/root go/1/x \u200b/1/x home/1/x"]
COLA = 'x\t1\t\t"the dog ran\nx\t0\t*\tno no no no\n' * 16
COLA_DEV = COLA.replace('"the', "the").replace("no no no no", "no no no")


# The same two sentences in several languages. They are model-written.
TEXTS = {
    "en": "The children played in the garden yesterday. Afterwards they went to the station.",
    "de": "Die Kinder haben gestern im Garten gespielt. Danach sind sie zum Bahnhof gegangen.",
    "fr": "Les enfants ont joué hier dans le jardin. Ensuite ils sont allés à l'église.",
    "es": "Los niños jugaron ayer en el jardín. Después fueron a la estación con su tío.",
    "sv": "Barnen lekte i trädgården i går. Sedan gick de till stationen och åkte hem.",
    "ru": "Вчера дети играли в саду. Потом они пошли на вокзал и поехали домой.",
    "ko": "아이들은 어제 정원에서 놀았다. 그 후에 그들은 역으로 갔다.",
    "zh": "孩子们昨天在花园里玩。后来他们去了车站。",
}
