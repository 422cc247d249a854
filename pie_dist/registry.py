"""Finding a learner or a family by name, or a user's own by `module:Class`."""

from collections.abc import Mapping
from importlib import import_module

from pie_dist.errors import InputError, suggest


def load_class(name: str, registered: Mapping[str, str], field: str) -> type:
    """The class that `name` stands for. Errors name `field`."""
    module_name, colon, class_name = registered.get(name, name).partition(":")
    if not colon:
        raise InputError(
            f"{field}: '{name}' is unknown. {suggest(name, registered)} Your own is written 'module:Class'."
        )
    if module_name == "__main__":
        raise InputError(
            f"{field}: workers cannot import {class_name} from the running script or notebook. Move it to a file "
            f"beside the spec, such as mine.py, and write 'mine:{class_name}'."
        )
    try:
        module = import_module(module_name)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{field}: cannot import '{module_name}' ({type(error).__name__}: {error}). "
            f"Put a working {module_name}.py beside the spec."
        ) from error
    classes = {key: value for key, value in vars(module).items() if isinstance(value, type)}
    if class_name not in classes:
        raise InputError(
            f"{field}: {module_name} has no class '{class_name}'. {suggest(class_name, classes)}"
        )
    return classes[class_name]


def is_built_in(module: str) -> bool:
    return module.partition(".")[0] == "pie_dist"
