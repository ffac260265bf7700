-- Uses `bugb lsp` in headless Neovim, in the project that tests/e2e/lsp/real_editors.rs makes.
local function wait_for(what, condition)
  assert(vim.wait(120000, condition, 20), "never saw " .. what)
end

local function ask(method, text)
  assert(vim.fn.search(text, "cw") > 0, text)
  local client = vim.lsp.get_clients({ name = "bugb" })[1]
  local answer = client:request_sync(method, vim.lsp.util.make_position_params(0, client.offset_encoding), 120000)
  return assert(answer.result, vim.inspect(answer))
end

local function at_sink(severity)
  return vim.diagnostic.get(vim.fn.bufadd("tools.py"), { severity = severity })[1]
end

vim.lsp.enable("bugb")
vim.cmd.edit("web.py")
wait_for("the server", function()
  return #vim.lsp.get_clients({ name = "bugb", bufnr = 0 }) == 1
end)

-- An unsaved edit here makes a flaw of a line in another file.
vim.api.nvim_buf_set_lines(0, 8, 9, true, { "    a = 'é😀'; ping(request.args['host'])" })
wait_for("the finding", function()
  return at_sink("ERROR") and vim.diagnostic.get(0)[1]
end)
assert(at_sink("ERROR").lnum == 4 and at_sink("ERROR").code == "command-injection")
local source = vim.diagnostic.get(0)[1]
local marked = vim.api.nvim_buf_get_text(0, source.lnum, source.col, source.end_lnum, source.end_col, {})[1]
assert(vim.startswith(marked, "request.args"), marked)
assert(ask("textDocument/hover", "request.args").contents.value:match("### Verdict.*### Assessment"))

vim.api.nvim_buf_set_lines(0, -1, -1, true, { "# @asset Web.Api (#api)", "# @flows User -> #api" })
assert(ask("textDocument/definition", [[-> \zs#api]]).range.start.line == 10)

assert(ask("textDocument/hover", "@flows").contents.value:find("data moves"))

wait_for("the lens", function()
  local client = vim.lsp.get_clients({ name = "bugb" })[1]
  local params = { textDocument = vim.lsp.util.make_text_document_params() }
  local lenses = client:request_sync("textDocument/codeLens", params, 120000).result
  return lenses and lenses[1].command.title:find("GET /ping.*no guard")
end)

local function last_line()
  return vim.api.nvim_buf_get_lines(0, -2, -1, true)[1]
end

local function choosing(title)
  return function(items, _, choose)
    choose(vim.iter(items):find(function(item)
      return item.action.title:find(title, 1, true)
    end))
  end
end

vim.fn.search([[-> #\zsapi]], "cw")
vim.lsp.buf.rename("front")
wait_for("the new id", function()
  return last_line() == "# @flows User -> #front" and vim.fn.search("(#front)", "nw") > 0
end)

vim.api.nvim_buf_set_lines(0, -2, -1, true, { "# @boundary between User and #frnot" })
vim.fn.search("#frnot", "cw")
vim.ui.select = choosing("Change #frnot to #front")
vim.lsp.buf.code_action()
wait_for("the quick fix", function()
  return last_line() == "# @boundary between User and #front"
end)

-- The code action, with a person's answers to its prompts.
vim.ui.select = choosing("false positive")
vim.ui.input = function(options, answer)
  answer(options.default or "The proxy checks it")
end
vim.fn.search("request.args", "cw")
vim.lsp.buf.code_action()
wait_for("the decision", function()
  return at_sink("HINT") and not at_sink("ERROR")
end)
