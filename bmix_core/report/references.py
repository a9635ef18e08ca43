"""The papers that a methods paragraph can cite, by the words that cite them."""

REFERENCES = {
    "Bulik-Sullivan et al. 2015": "Nature Genetics 47:291 and 47:1236",
    "Dey et al. 2017": "American Journal of Human Genetics 101:37",
    "Giambartolomei et al. 2014": "PLoS Genetics 10:e1004383",
    "Jiang et al. 2016": "American Journal of Human Genetics 98:243",
    "McCaw et al. 2020": "Biometrics 76, doi:10.1111/biom.13214",
    "Servin and Stephens 2007": "PLoS Genetics 3:e114",
    "Stephens 2017": "Biostatistics 18:275",
    "Urbut et al. 2019": "Nature Genetics 51:187",
    "Wang et al. 2020": "Journal of the Royal Statistical Society B 82:1273",
    "Zhou and Stephens 2014": "Nature Methods 11:407",
    "Zhu and Stephens 2017": "Annals of Applied Statistics 11:1561",
}


def with_references(text: str) -> str:
    cited = [f"{paper}, {where}" for paper, where in REFERENCES.items() if f"({paper})" in text]
    return f"{text} References: {'; '.join(cited)}."
