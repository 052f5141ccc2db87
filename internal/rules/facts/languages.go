package facts

import (
	"regexp"
	"strings"
)

// "Karte abgelaufen" and "Verbindung abgebrochen" have one shape, and only the first shows that
// nothing moved. So a reason needs a subject from the first list, and a missing word frees no money.
var (
	// requestSubject is a card, an amount, a balance, an item, a period for returns, or their expiry or absence.
	requestSubject = stems(`_card_ _item_ _items_ _funds_ _period_
		karte betrag guthaben deckung artikel frist gefunden
		_carte_ montant _solde_ _fonds_ article _retour_ introuvable
		tarjeta importe _monto_ _saldo fondos artículo _plazo_ encontrad
		_cartão_ _valor_ _prazo_ _carta_ importo _fondi_ articolo trovat
		kaart bedrag termijn gevonden _kort_ kortet belopp beløb beløp kortti
		_kart kwota środk částka bakiye tutar _thẻ_ số_dư
		_карт сумм средств кошт товар найден κάρτα כרטיס بطاقة رصيد مبلغ कार्ड บัตร
		卡 余额 餘額 金额 金額 商品 期限 カード 残高 見つかり 카드 잔액 금액 상품 기간`)

	// brokeDown is an error or an outage, which says nothing against the request even where it mentions a card.
	brokeDown = stems(`error exception _fail _could _unable_ unavailable unreachable _down_ _null_ _nil_
		fehler fehlgeschlagen konnte dienst erreichbar erreur échec échou impossible disponib disponív servicio serviço servizio _pudo_ _erro_ _fall _falh
		_fout mislukt _fel_ _fejl_ _feil_ virhe błąd chyba _hata kesalahan lỗi
		ошибк помилк удалось сервис خطأ 错误 錯誤 异常 服务 エラー 오류`)

	// lostAbroad is a time-out, a broken connection, a repeat or a wait, in other languages than English.
	lostAbroad = stems(`zeitüber zeitueber zeitlimit verbindung netzwerk _bereits_ _schon_ konflikt doppelt antwort bearbeitung
		attente connexion réseau serveur _déjà_ _deja_ confli réponse _en_cours_
		espera conexi servidor _ya_ duplicad respuesta pendiente conexão _já_ resposta esgotado pendente
		connessione _già_ risposta tempo_scaduto _in_corso_ verbinding netwerk _reeds_ _al_terug _is_al_
		tidsgräns anslutning _redan_ allerede forbindelse aikakatk yhteys _jo_ czasu połącz serwer _już_ časový spojení _již_
		zaman_aşı bağlantı sunucu _zaten_ waktu_habis koneksi _sudah_ thời_gian_chờ kết_nối _đã_được_
		тайм ожидани очікуван соединени сервер _уже_ _вже_ конфликт ответа مهلة اتصال بالفعل مسبق
		超时 超時 逾時 连接 連線 网络 服务器 已退 已经退 重复 冲突 处理中 タイムアウト 接続 通信 サーバ 済み 既に すでに 重複 処理中 시간_초과 타임아웃 연결 서버 이미 중복`)
)

// stems matches any of a list of parts of words, in text as plainWords gives it. An underscore is a word's edge.
func stems(list string) *regexp.Regexp {
	var patterns []string
	for stem := range strings.FieldsSeq(list) {
		pattern := plainWords(stem)
		if strings.HasPrefix(stem, "_") {
			pattern = "(?:^| )" + pattern
		}
		if strings.HasSuffix(stem, "_") {
			pattern += "(?: |$)"
		}
		patterns = append(patterns, pattern)
	}
	return regexp.MustCompile(strings.Join(patterns, "|"))
}
