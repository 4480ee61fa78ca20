"""A plugin as pip would install it."""

from tests.support.processes import write_files


def write_plugin(folder, name, source):
    """Returns the folder, which belongs on `sys.path` or in PYTHONPATH."""
    about = f"{name}-1.0.dist-info"
    files = {
        f"{name}.py": source,
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{about}/entry_points.txt": f"[hookline.plugins]\n{name} = {name}\n",
    }
    return write_files(folder, files)
