# Use with "source bin/activate.fish". "deactivate" undoes it.
functions -q deactivate; and deactivate

function deactivate
# @RESTORE@
    set -gx PATH $_OLD_VIRTUAL_PATH
    test -n "$_OLD_VIRTUAL_PYTHONHOME"; and set -gx PYTHONHOME $_OLD_VIRTUAL_PYTHONHOME
    if functions -q _old_fish_prompt
        functions -e fish_prompt
        functions -c _old_fish_prompt fish_prompt
    end
    for name in VIRTUAL_ENV VIRTUAL_ENV_PROMPT _OLD_VIRTUAL_PATH _OLD_VIRTUAL_PYTHONHOME
        set -e $name
    end
    set -e _OLD_FISH_PROMPT_OVERRIDE
    functions -e _old_fish_prompt deactivate
end

set -gx VIRTUAL_ENV @PREFIX@
set -gx VIRTUAL_ENV_PROMPT @PROMPT@
set -g _OLD_VIRTUAL_PATH $PATH
set -g _OLD_VIRTUAL_PYTHONHOME $PYTHONHOME
set -gx PATH $VIRTUAL_ENV/bin $PATH
# @SET@
set -e PYTHONHOME
if test -z "$VIRTUAL_ENV_DISABLE_PROMPT"; and functions -q fish_prompt
    set -g _OLD_FISH_PROMPT_OVERRIDE $VIRTUAL_ENV
    functions -c fish_prompt _old_fish_prompt
    function fish_prompt
        set -l lines (_old_fish_prompt)
        echo -n "($VIRTUAL_ENV_PROMPT) "
        string join -- \n $lines
    end
end
true
