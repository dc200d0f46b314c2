import json

import numpy as np
import pytest
import shapely

from rubi_envs import InputError
from rubi_envs.atfmp import load_scenario, save_scenario
from rubi_envs.atfmp.readers.geojson import GeoJSONSectors, read_outlines, write_outlines
from tests.support import write


def box(west, south, east, north):
    return [[west, south], [east, south], [east, north], [west, north], [west, south]]


def sky(folder, *polygons, properties=None):
    properties = properties or [{"name": f"n{k}"} for k in range(len(polygons))]
    features = [
        {"type": "Feature", "properties": described, "geometry": {"type": "Polygon", "coordinates": rings}}
        for rings, described in zip(polygons, properties, strict=True)
    ]
    return write(folder / "sky.json", json.dumps({"type": "FeatureCollection", "features": features}))


def located(sectors, *points):
    return sectors.locate(*np.array(points, float).T).tolist()


def written(path):
    shapes = [shapely.geometry.shape(it["geometry"]) for it in json.loads(path.read_text())["features"]]
    for part in shapely.get_parts(shapes):
        assert part.is_valid and part.exterior.is_ccw and not any(hole.is_ccw for hole in part.interiors)
        assert -180 <= part.bounds[0] <= part.bounds[2] <= 180
    return shapes


@pytest.mark.parametrize(
    ("properties", "chosen", "names"),
    [
        (
            [{"kind": "FIR", "fill": "red", "FIRname": "A"}, {"kind": "FIR", "fill": "blue", "FIRname": "B"}],
            None,
            "A B",
        ),
        ([{"area": 1.5, "OBJECTID": 7}, {"area": 2.5, "OBJECTID": 8}], None, "7 8"),
        ([{"name": "A", "Code": "X"}, {"name": "B", "Code": "Y"}], "code", "X Y"),
        ([{"name": None}, {"name": "B"}], None, "S000 B"),
        ([{"kind": "FIR"}, {"kind": "FIR"}], None, "S000 S001"),
    ],
)
def test_names(tmp_path, properties, chosen, names):
    path = sky(tmp_path, [box(0, 0, 1, 1)], [box(1, 0, 2, 1)], properties=properties)
    sectors = GeoJSONSectors(path, chosen)
    assert sectors.names == names.split() and len(sectors.notes) == (chosen is None)
    with pytest.raises(InputError, match="not every feature has the property 'absent'"):
        GeoJSONSectors(path, "absent")


@pytest.mark.parametrize(
    "rings",
    [
        [box(170, 0, 190, 10), box(172, 4, 174, 6), box(186, 4, 188, 6)],
        [box(-190, 0, -170, 10)[::-1], box(-188, 4, -186, 6), box(-174, 4, -172, 6)],
        [box(170, 0, -170, 10), box(172, 4, 174, 6), box(-174, 4, -172, 6)],
    ],
)
def test_holes_and_the_antimeridian_survive_saving(tmp_path, rings):
    sectors = GeoJSONSectors(sky(tmp_path, rings))
    write_outlines(dict(zip(sectors.names, sectors.outlines, strict=True)), tmp_path / "once.json")
    write_outlines(read_outlines(tmp_path / "once.json"), tmp_path / "twice.json")
    assert [it.area for it in written(tmp_path / "twice.json")] == [192]
    for it in (sectors, GeoJSONSectors(tmp_path / "once.json")):
        assert located(it, (179, 5), (-179, 5), (173, 5), (-173, 5), (0, 5)) == [0, 0, -1, -1, -1]


def test_built_sectors_over_the_pacific_are_cut(tmp_path):
    day = write(tmp_path / "day.csv", "from,to,departure\nAKL,HNL,2024-09-06T09:00\nNRT,HNL,2024-09-06T09:00\n")
    save_scenario(load_scenario(day), tmp_path / "out")
    assert max(len(it.geoms) for it in written(tmp_path / "out/outlines.geojson")) == 2


def test_a_polygon_that_crosses_itself_is_repaired_and_wins_by_its_true_area(tmp_path):
    sectors = GeoJSONSectors(sky(tmp_path, [[[0, 0], [10, 10], [10, 0], [0, 10], [0, 0]]], [box(0, 4, 2, 6)]))
    assert located(sectors, (1, 5), (9, 5), (5, 9)) == [1, 0, -1] and sectors.notes[0].endswith(": n0")


def test_wide_polygons_stay_wide(tmp_path):
    sectors = GeoJSONSectors(sky(tmp_path, [box(-180, 0, 180, 10)], [box(-130, 20, 60, 30)[::-1]]))
    assert located(sectors, (0, 5), (0, 25), (170, 25)) == [0, 1, -1] and not sectors.notes


@pytest.mark.parametrize(
    ("ring", "message"),
    [
        (box(-170, 0, 170, 10), "either way round"),
        ([[170, 80], [60, 70], [-60, 85], [-170, 70], [170, 80]], "pole"),
        (box(0, 0, 0, 10), "no area"),
    ],
)
def test_unclear_polygons_are_refused(tmp_path, ring, message):
    with pytest.raises(InputError, match=f"feature 1 .*{message}"):
        GeoJSONSectors(sky(tmp_path, [ring]))
