"""The sentence that `serve` opens on, by language. Any other language gets the English one.

A language model wrote them, and no speaker has checked them.
"""

EXAMPLES = {
    "en": "The keys to the cabinet have fallen off the table.",
    "af": "Die sleutels van die kas het van die tafel af geval.",
    "ar": "سقطت مفاتيح الخزانة من فوق الطاولة.",
    "da": "Nøglerne til skabet er faldet ned fra bordet.",
    "de": "Die Schlüssel zum Schrank sind vom Tisch gefallen.",
    "el": "Τα κλειδιά του ντουλαπιού έπεσαν από το τραπέζι.",
    "es": "Las llaves del armario se han caído de la mesa.",
    "fa": "کلیدهای کمد از روی میز افتادند.",
    "fi": "Kaapin avaimet ovat pudonneet pöydältä.",
    "fr": "Les clés du placard sont tombées de la table.",
    "he": "המפתחות של הארון נפלו מהשולחן.",
    "id": "Kunci lemari itu jatuh dari meja.",
    "it": "Le chiavi della credenza sono cadute dal tavolo.",
    "ja": "戸棚の鍵が机から落ちた。",
    "ko": "옷장 열쇠가 탁자에서 떨어졌다.",
    "lt": "Spintos raktai nukrito nuo stalo.",
    "nl": "De sleutels van de kast zijn van de tafel gevallen.",
    "pt": "As chaves do armário caíram da mesa.",
    "ro": "Cheile dulapului au căzut de pe masă.",
    "ru": "Ключи от шкафа упали со стола.",
    "sk": "Kľúče od skrine spadli zo stola.",
    "sv": "Nycklarna till skåpet har fallit ner från bordet.",
    "th": "กุญแจของตู้ตกลงมาจากโต๊ะ",
    "tr": "Dolabın anahtarları masadan düştü.",
    "vi": "Chìa khóa của tủ đã rơi khỏi bàn.",
    "zh": "柜子的钥匙从桌子上掉下来了。",
}
