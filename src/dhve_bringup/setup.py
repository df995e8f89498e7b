import os

from setuptools import setup

# share/ holds links to the root folders: colcon wants data files inside the package.
setup(
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/dhve_bringup"]),
        ("share/dhve_bringup", ["package.xml"]),
        *(
            (folder.replace("share", "share/dhve_bringup", 1), [f"{folder}/{f}" for f in files])
            for top in ("share/launch", "share/config")
            for folder, _, files in os.walk(top)
            if "__pycache__" not in folder
        ),
    ]
)
