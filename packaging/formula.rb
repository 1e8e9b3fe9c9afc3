class SafeSwapSh < Formula
  desc "Shell for coding agents that keeps what commands destroy"
  version "@VERSION@"
  license "MIT"
  # @ARCHIVES@

  def install
    bin.install "bin/safe-swap-sh"
    man1.install "share/man/man1/safe-swap-sh.1"
    bash_completion.install "share/bash-completion/completions/safe-swap-sh"
    zsh_completion.install "share/zsh/site-functions/_safe-swap-sh"
    fish_completion.install "share/fish/vendor_completions.d/safe-swap-sh.fish"
    doc.install Dir["share/doc/safe-swap-sh/*"]
  end

  def caveats
    <<~EOS
      To put it under your agents:
        safe-swap-sh --setup
      Before you uninstall it:
        safe-swap-sh --setup --remove
    EOS
  end

  test do
    ENV["SAFE_SWAP_HOME"] = testpath/"store"
    (testpath/"project/build/file").write "kept"
    cd testpath/"project" do
      system bin/"safe-swap-sh", "-c", "rm -r build"
      refute_path_exists testpath/"project/build"
      system bin/"safe-swap-sh", "--undo", "last"
    end
    assert_equal "kept", (testpath/"project/build/file").read
  end
end
