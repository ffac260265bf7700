-- For Neovim 0.11 and later. Copy to ~/.config/nvim/lsp/bugb.lua, and add vim.lsp.enable("bugb") to init.lua.

-- The protocol has no prompt, so the client asks for a command's words. Backing out of one sends nothing.
local function asking_for(questions)
  return function(command, context)
    local argument = command.arguments[1]
    local function ask(index)
      if index > #questions then
        local request = { command = command.command, arguments = { argument } }
        return vim.lsp.get_client_by_id(context.client_id):request("workspace/executeCommand", request)
      end
      local field, prompt = unpack(questions[index])
      local suggestion = type(argument[field]) == "string" and argument[field] or nil
      vim.ui.input({ prompt = prompt, default = suggestion }, function(answer)
        if answer then
          argument[field] = answer
          ask(index + 1)
        end
      end)
    end
    ask(1)
  end
end

return {
  cmd = { "bugb", "lsp" },
  filetypes = {
    "python", "javascript", "javascriptreact", "typescript", "typescriptreact",
    "html", "htmldjango", "jinja", "ejs", "pug", "handlebars", "mustache", "vue", "svelte", "astro",
  },
  root_markers = { ".git", "bugb.toml" },
  on_attach = function(_, buffer)
    -- Neovim 0.11 has no such switch, and shows lenses after vim.lsp.codelens.refresh().
    if vim.lsp.codelens.enable then
      vim.lsp.codelens.enable(true, { bufnr = buffer })
    end
  end,
  commands = {
    ["bugb.decide"] = asking_for({ { "reason", "Reason: " }, { "by", "Your name: " } }),
    ["bugb.entitle.propose"] = asking_for({
      { "actor", "The role that is entitled: " },
      { "capability", "To what, in one word: " },
      { "reason", "Why is this by design? " },
    }),
  },
}
