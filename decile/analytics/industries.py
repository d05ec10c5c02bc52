"""Short names for the two-digit groups of the Standard Industrial Classification."""

_NAMES = """
1 Crops; 2 Livestock; 7 Farm services; 8 Forestry; 9 Fishing; 10 Metal mining; 12 Coal; 13 Oil and gas;
14 Quarrying; 15 Building; 16 Heavy construction; 17 Trade contractors; 20 Food and drink; 21 Tobacco;
22 Textiles; 23 Apparel; 24 Lumber; 25 Furniture; 26 Paper; 27 Publishing; 28 Chemicals and drugs;
29 Refining; 30 Rubber and plastics; 31 Leather; 32 Stone and glass; 33 Primary metals; 34 Metal products;
35 Machines, computers; 36 Electronics; 37 Vehicles, aircraft; 38 Instruments; 39 Other manufacturing;
40 Railroads; 41 Transit; 42 Trucking; 43 Post; 44 Shipping; 45 Airlines; 46 Pipelines; 47 Transport services;
48 Communications; 49 Utilities; 50 Durables wholesale; 51 Other wholesale; 52 Hardware stores;
53 General stores; 54 Food stores; 55 Car dealers; 56 Clothing stores; 57 Furnishing stores; 58 Restaurants;
59 Other retail; 60 Banks; 61 Lenders; 62 Brokers; 63 Insurers; 64 Insurance agents; 65 Real estate;
67 Holdings, REITs; 70 Hotels; 72 Personal services; 73 Software, services; 75 Car services; 76 Repairs;
78 Film; 79 Recreation; 80 Health services; 81 Legal services; 82 Education; 83 Social services;
87 Engineering, research; 89 Other services
"""

_BY_GROUP = {int(group): name for group, name in (entry.strip().split(" ", 1) for entry in _NAMES.split(";"))}


def industry_name(group: int) -> str:
    return "Unknown" if group < 0 else _BY_GROUP.get(group, f"SIC {group:02d}")
