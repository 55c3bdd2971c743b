from includes import include_faults


def faults_with(folder, changes):
    files = {
        "base/CMakeLists.txt": "fovea_layer(base)",
        "nn/CMakeLists.txt": "fovea_layer(nn USES fovea_base)",
        "io/CMakeLists.txt": "fovea_layer(io USES fovea_base)",
        "tasks/common/CMakeLists.txt": "fovea_layer(tasks_common USES fovea_io)",
        "tasks/one/CMakeLists.txt": "fovea_layer(tasks_one USES fovea_tasks_common)",
        "tasks/two/CMakeLists.txt": "fovea_layer(tasks_two USES fovea_tasks_one)",
        "tasks/CMakeLists.txt": "fovea_layer(tasks USES fovea_tasks_two)",
        "tasks/two/a.cpp": '#include "fovea/tasks/one/a.h"\n#include "fovea/base/a.h"',
        "tasks/list.cpp": '#include "fovea/tasks/two/a.h"',
    }
    for name, text in (files | changes).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return include_faults(folder)


def test_a_folder_includes_only_what_its_target_uses(tmp_path):
    assert faults_with(tmp_path, {}) == []
    wrong = {
        "io/a.h": '#include "fovea/nn/a.h"',
        "tasks/common/a.h": '#include "fovea/tasks/list.h"',
        "tasks/one/deep/a.cpp": "#include <fovea/tasks/two/a.h>",
    }
    assert faults_with(tmp_path, wrong) == [
        "io/a.h: io may not include nn/a.h",
        "tasks/common/a.h: tasks/common may not include tasks/list.h",
        "tasks/one/deep/a.cpp: tasks/one may not include tasks/two/a.h",
    ]


def test_uses_point_down_and_make_no_circle(tmp_path):
    wrong = {
        "nn/CMakeLists.txt": "fovea_layer(nn USES fovea_io)",
        "tasks/one/CMakeLists.txt": "fovea_layer(tasks_one USES fovea_base fovea_tasks_two)",
    }
    assert faults_with(tmp_path, wrong) == [
        "nn/CMakeLists.txt: nn may not use io",
        "tasks/one/CMakeLists.txt: tasks/one may not use tasks/two",
        "tasks/two/CMakeLists.txt: tasks/two may not use tasks/one",
    ]
